"""Optional. `strategy` gives `grader hunt` its inputs."""


def strategy():
    from hypothesis import strategies as st

    def case(text):
        return {"args": [{"input": "text.txt"}], "files": {"text.txt": text}}

    return st.text("abAB \n").map(case)
