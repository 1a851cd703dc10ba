"""The keys that users set: how one is declared, and how its value is read and checked."""
