"""What a simulation and a history drawn from a fit have in common."""

import pandas as pd

from epident.files import events_table, links_table
from epident.model.history import History
from epident.model.study import Study


class WholeOutbreak:
    """An outbreak of which every change of state and every link is known."""

    study: Study
    history: History

    @property
    def events(self) -> pd.DataFrame:
        """Who was infected, when, and by whom."""
        return events_table(self.study, self.history)

    @property
    def links(self) -> pd.DataFrame:
        """Every spell of contact on the survey and log routes."""
        return links_table(self.study, self.history)
