"""What the workspace has spent on each day. No row belongs to a run, so `gc` makes no room in a day's budget."""

from foxflow.engine.scheduler.budgets import DailySpending
from foxflow.engine.store.database import Database


async def load_daily_spending(database: Database) -> DailySpending:
    rows = await database.read("SELECT day, usd FROM daily_spending ORDER BY rowid DESC LIMIT 1")
    return DailySpending(*rows[0]) if rows else DailySpending()


def store_daily_spending(database: Database, spending: DailySpending) -> None:
    database.write("INSERT OR REPLACE INTO daily_spending VALUES (?, ?)", (spending.day, spending.usd))
