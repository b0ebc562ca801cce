"""Networks, each defined once and run by NumPy or torch, and the file format that stores them."""
