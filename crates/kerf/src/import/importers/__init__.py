"""Turns a model into the dialects that Kerf compiles, with the importers of IREE."""
