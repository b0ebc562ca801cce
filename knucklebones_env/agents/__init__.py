"""Everything that can take a seat: scripted players, exported policies, champion and perfect."""
