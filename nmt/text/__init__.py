"""From files to lines, from lines to pieces, from pieces to batches."""
