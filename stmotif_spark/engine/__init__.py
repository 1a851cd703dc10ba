"""From a sweep file to committed results: grids, configuration ids, planning, and running in this process."""
