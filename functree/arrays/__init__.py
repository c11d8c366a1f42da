"""The working form of a tree: arrays in preorder."""
