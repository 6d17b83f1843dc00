"""Tags, placeholders and layout in a line: taken out before it is translated, and put back by alignment."""
