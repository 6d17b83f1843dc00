"""What stands between real text and a model that knows only its corpus."""
