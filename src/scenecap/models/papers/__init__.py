"""The papers' own models: Sub-GC, Full-GC and CGRL."""
