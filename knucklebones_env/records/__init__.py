"""Games and positions as data: the record format, arrays and data sets."""
