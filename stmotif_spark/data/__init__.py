"""Files and objects to one dataset type. `load.read` is the way in."""
