"""The LaTeX report on a run, and the zip file that hands it in."""
