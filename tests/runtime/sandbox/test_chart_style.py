FACTS = """
figure = plt.gcf()
figure.savefig('chart.png')
figure.draw_without_rendering()
axes = figure.axes[0]
labels = [label for label in axes.get_xticklabels() if label.get_visible()]
result = {
    'x': [label.get_text() for label in labels], 'y': [label.get_text() for label in axes.get_yticklabels()],
    'turn': labels[0].get_rotation(), 'is_inside': all(label.get_window_extent().y0 >= 0 for label in labels),
    'colour': list(axes.patches[0].get_facecolor()), 'size': list(figure.get_size_inches()),
}"""
BARS = "import matplotlib.pyplot as plt\nplt.bar([f'The long name of region {n}' for n in range(9)], [250000] * 9"


def test_labels_neither_overlap_nor_leave_the_picture(run_code):
    chart = run_code(f"{BARS}){FACTS}").result
    assert (chart["turn"], chart["is_inside"], "250,000" in chart["y"]) == (40, True, True)
    assert chart["colour"] == [0, 0x72 / 255, 0xB2 / 255, 1]


def test_years_are_whole_and_have_no_separator(run_code):
    assert "2023" in (
        ticks := run_code(f"import matplotlib.pyplot as plt\nplt.bar([2022, 2023], [1, 2]){FACTS}").result["x"]
    )
    assert all(map(str.isdigit, ticks))


def test_a_script_s_own_choices_win(run_code):
    first = "import matplotlib\nmatplotlib.rcParams['figure.figsize'] = (3, 3)\n"
    own = ", color='red')\nplt.xticks(rotation=0)\nplt.gca().yaxis.set_major_formatter('{x:.0f} kg')"
    chart = run_code(first + BARS + own + FACTS).result
    assert (chart["turn"], chart["colour"], chart["size"], chart["y"][0]) == (0, [1, 0, 0, 1], [3, 3], "0 kg")
