"""Simple, slow implementations of each method, which a reader can check against its paper.

Nothing here imports the package.
"""
