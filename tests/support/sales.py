"""A conversation about a file of sales, and the next month's file."""

from pathlib import Path

from tests.support.model_server import fenced, plan, task

JUNE = "region,kind,amount\nNorth,sale,100\nNorth,refund,10\nSouth,sale,20000\nSouth,sale,5.5\n"
JULY = "region,kind,amount\nNorth,sale,7\nSouth,sale,8\nSouth,refund,1\nNorth,sale,30\nSouth,sale,4\n"
TURNS = {
    "Sum the sales by region and kind": "result = load('sales.csv').groupby(['region', 'kind']).amount.sum()",
    "Pivot it": "result = inputs['turn1_a'].unstack().fillna(0)",
    "Add a total, and chart it": """table = inputs['turn2_a']
table.plot.bar(stacked=True)
table.to_csv('pivot.csv')
result = table.assign(total=table.sum(axis=1))""",
}
JULY_PIVOT = [
    {"region": "North", "refund": 0, "sale": 37, "total": 37},
    {"region": "South", "refund": 1, "sale": 12, "total": 13},
]


def three_turns(bot, model):
    Path("sales.csv").write_text(JUNE)
    chat = bot.conversation()
    model.on("answer", "South sold 20005.5.")
    for turn, (question, code) in enumerate(TURNS.items()):
        model.on("plan", plan(task("a", "python", question, [f"turn{turn}_a"] * bool(turn))))
        model.on("code", fenced(code))
        run = chat.ask(question, ["sales.csv"] * (not turn))
        assert run.status == "succeeded", run.tasks
    model.asked.clear()
    return run
