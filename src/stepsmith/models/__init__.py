"""Loading, rendering, prefix-tree packing and attention: what training and inference share."""
