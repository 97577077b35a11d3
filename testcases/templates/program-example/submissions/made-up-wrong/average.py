# A made-up submission.
count = int(input("How many numbers? "))
numbers = [int(input("Number: ")) for _ in range(count)]
if numbers:
    print(f"Average: {sum(numbers) // count:.2f}")
else:
    print("No numbers")
