"""The pages, and the widget that holds one at a time."""

import asyncio
from importlib import import_module
from typing import NamedTuple

from panels.boxes import Box
from panels.page import Page
from panels.pages.overview import OverviewPage


class Listed(NamedTuple):
    module: str
    name: str
    shows: str


HOME = OverviewPage.TITLE
PAGES = {
    HOME: Listed("panels.pages.overview", "OverviewPage", "what blocks, and what is being tried"),
    "Lineage": Listed("panels.pages.lineage", "LineagePage", "which came from which"),
    "Trade-off": Listed("panels.pages.trade_off", "TradeOffPage", "one metric against another"),
    "Experiment": Listed("panels.pages.experiment", "ExperimentPage", "its episodes and logs"),
    "Graph": Listed("panels.pages.graph", "GraphPage", "the nodes and their health"),
    "Scene": Listed("panels.pages.scene", "ScenePage", "a live picture"),
    "Topics": Listed("panels.pages.topics", "TopicsPage", "rates, values and images"),
    "Journal": Listed("console.tui.journal_page", "JournalPage", "every event"),
}


async def page_type(title: str) -> type[Page]:
    """On a thread, as an import can take longer than a rig's lease lasts."""
    listed = PAGES[title]
    found: type[Page] = getattr(await asyncio.to_thread(import_module, listed.module), listed.name)
    return found


class PageHost(Box):
    """A page stays mounted once it has been opened, and so keeps its cursor."""

    def __init__(self, first: Page) -> None:
        super().__init__(first)
        self.page = first
        self.mounted = {first.TITLE: first}

    async def add(self, page: Page) -> None:
        page.display = False
        await self.mount(page)
        self.mounted[page.TITLE] = page

    def turn_to(self, title: str) -> None:
        self.page.display = False
        self.page = self.mounted[title]
        self.page.display = True
