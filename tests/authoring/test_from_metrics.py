def test_questions_read_well_and_only_counts_are_exact(project):
    wanted = {
        "orders": ("count(*)", "What was the number of orders?", "0"),
        "order_count": ("count(*)", "What was order count?", "0"),
        "revenue": ("sum(gross)", "What was revenue?", "0.5%"),
        "conversion": ("count(gross) / count(*)", "What was conversion?", "0.5%"),
    }
    project.write("orders.csv", "gross\n5\n")
    project.settings("warehouse: {files: orders.csv}\n")
    for name, (measure, _, _) in wanted.items():
        project.write(f"metrics/{name}.yaml", f"table: orders\nmeasure: {measure}\n")
    made = project.ok("generate", "--json").json["questions"]
    assert {each["question"]: str(each["expect"]["tolerance"]) for each in made} == {
        question: tolerance for _, question, tolerance in wanted.values()
    }
