# A made-up submission.
input("Name: ")
print("Hello!")
input()
