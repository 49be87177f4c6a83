"""The plots of word problems. `stories/plot.py` explains their notation."""
