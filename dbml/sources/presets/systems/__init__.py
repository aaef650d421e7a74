"""One file for each system, named as --preset names it, with one subclass of Preset. Nothing else lists them."""
