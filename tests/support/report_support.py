"""What the tests of reports share: made-up tables, and readers of pages and plots."""

import csv
from html.parser import HTMLParser
from xml.etree import ElementTree

from sspsim.report import drawing, page, plots
from sspsim.report.measures import Measures
from sspsim.report.study import load


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.tables, self.texts = [], {}, {}
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "table":
            self.rows = self.tables[dict(attributes)["id"]] = []
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.tags.append((f"/{tag}", {}))

    def handle_data(self, text):
        tag = self.tags[-1][0] if self.tags else ""
        self.texts[tag] = self.texts.get(tag, "") + text
        if tag in ("td", "th"):
            self.rows[-1][-1] += text

    def table(self, name):
        header, *rows = self.tables[name]
        return [dict(zip(header, row, strict=True)) for row in rows]

    def values(self, attribute):
        return [found[attribute] for _, found in self.tags if attribute in found]


def read_page(folder):
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def page_without_plots(folder, **choices):
    measures = Measures(load(folder), **choices)
    plan = plots.plan(measures)
    blanks = [drawing.Picture(plot, 1, b"", b"") for plot in plan.plots]
    return Page(page.render(measures, plan, blanks, "plots"))


def planned(folder, **choices):
    return {plot.name: plot for plot in plots.plan(Measures(load(folder), **choices)).plots}


def means(panel, design):
    return [value and value.mean for value in panel.series[design]]


def drawn(plot):
    return words_of(drawing.draw([plot])[0].svg)


def words_of(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def row(design, varied=(), *, target="sps", status="ok", **stats):
    measured = {"cycles": 1000, "transactions": 10, "tx_per_second": 100} | stats
    return {"target": target, "design": design, "status": status, **dict(varied), **measured}


def write_table(folder, rows):
    columns = list(dict.fromkeys(name for each in rows for name in each))
    with (folder / "results.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*columns, "schema"])
        writer.writeheader()
        writer.writerows(each | {"schema": 1} for each in rows)
    return folder
