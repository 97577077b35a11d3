"""The reference solution."""

name = input("Name: ")
print(f"Hello, {name}!")
