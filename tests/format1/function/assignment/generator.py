def hidden_cases(rng, solve):
    options = {"factor": rng.randrange(9) + 0.5, "città": {"name": "Bodø"}}
    report = [{"output": "words.txt"}, {"output": "counts.json"}]
    picture, notes = {"input": "pictures/square.png"}, [{"input": "notes/drawn.txt"}]
    yield {
        "name": "hidden-drawn",
        "args": [picture, {"output": "negative.png"}, notes, options, report],
        "files": {"notes/drawn.txt": f"word {rng.randrange(1000)}"},
    }
