"""`analysis: regions`: which places behave alike, and at which time scales?"""
