"""`analysis: search`: where else does this pattern occur?"""
