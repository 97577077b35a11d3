# A made-up submission.
name = input("Name: ")
print(f"Hello, {name}!")
