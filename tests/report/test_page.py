from epident.report.page import Page, Section, Table
from epident.report.phase_charts import cells_chart, phase_cell
from epident.report.words import plus_minus


def html(*blocks):
    return Page("Title", "", [Section("Part", blocks)]).html()


def test_backticks_become_code_and_all_else_stays_text():
    page = html('Add `fixed = true` or `fit.profile("xi")`, not `<b>` or <i>.')
    assert "<code>fixed = true</code>" in page
    assert "<code>fit.profile(&#34;xi&#34;)</code>" in page
    assert "<code>&lt;b&gt;</code> or &lt;i&gt;" in page


def test_only_a_wide_table_is_stacked_on_a_phone_and_its_labels_stay_text():
    assert 'class="wide"' not in html(Table(("Name", "Value"), [("xi", "many short words " * 9)]))
    wide = html(Table(['"><i>', *["Estimate"] * 5], [["xi"] * 6]))
    assert 'class="wide"' in wide
    assert 'data-label="&#34;&gt;&lt;i&gt;"' in wide


def test_the_first_setting_runs_down_a_phase_chart():
    cells = [[phase_cell("weak", "")] * 3] * 2
    chart = cells_chart("", {"people": [10, 20], "every": [1, 2, 3]}, cells)
    assert (chart.y.categories, chart.x.categories) == (["10", "20"], ["1", "2", "3"])
    assert [mark.label for mark in chart.marks[1:]] == ["identifiable", "weak", "not identifiable"]


def test_a_figure_is_given_to_the_place_of_its_error():
    pairs = (0.312, 0.04), (0.312, 0.012), (-1e-5, 0.04), (1234, 560), (0.3, float("nan"))
    shown = [plus_minus(*pair).replace("\N{NO-BREAK SPACE}", "") for pair in pairs]
    assert shown == ["0.31±0.04", "0.312±0.012", "0.00±0.04", "1,200±600", "0.300"]
