"""The programs that make what scenecap ships: its tables, weights, graphs and pictures."""
