import csv
import io

ANSWERS = ["=1+1", "+x", "-x", "@x", "\tx", "\rx"]


def rows(project):
    text = project.read("out.csv")
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def test_text_stays_text_and_numbers_stay_numbers(project):
    answers = {f"q{number}": each for number, each in enumerate([*ANSWERS, "-5"])}
    project.questions(**dict.fromkeys(answers, -5))
    project.answers(**answers)
    project.commit()
    project("run", "--csv", "out.csv")
    first = rows(project)
    assert [row["answer"] for row in first] == [*(f"'{each}" for each in ANSWERS), "-5"]
    assert (first[-1]["verdict"], first[-1]["expected"], first[-1]["observed"]) == ("pass", "-5", "-5")
    assert (project("run", "missing", "--csv", "out.csv").code, rows(project)) == (2, [])
    project("runs", "show", "latest", "--csv", "out.csv")
    assert rows(project) == first


def test_a_sheet_of_questions_is_not_overwritten(project):
    project.write("out.csv", "question,value\n")
    assert "would replace" in project("run", "--csv", "out.csv").err
    assert project.read("out.csv") == "question,value\n"
