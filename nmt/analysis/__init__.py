"""Looking at trained models: attention maps, the roles of heads, and studies that compare settings."""
