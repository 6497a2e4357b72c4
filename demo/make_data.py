"""Write the invented shop's CSV files. The seed is fixed, so every run writes the same bytes."""

import csv
import random
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

FIRST_DAY = datetime(2025, 12, 1)
DAYS = 121  # to the end of March 2026
ORDERS = 1400
CUSTOMERS = 320

PRODUCTS = [
    ("Espresso Blend", "Coffee", Decimal("18.50")),
    ("Filter Roast", "Coffee", Decimal("16.25")),
    ("Decaf Beans", "Coffee", Decimal("17.40")),
    ("Sencha", "Tea", Decimal("12.90")),
    ("Earl Grey", "Tea", Decimal("9.75")),
    ("Rooibos", "Tea", Decimal("8.60")),
    ("Burr Grinder", "Equipment", Decimal("129.00")),
    ("Gooseneck Kettle", "Equipment", Decimal("74.99")),
    ("French Press", "Equipment", Decimal("38.45")),
    ("Travel Mug", "Accessories", Decimal("24.95")),
    ("Paper Filters", "Accessories", Decimal("6.35")),
]
# Each choice, with its weight.
REGIONS = {"AMER": 40, "EMEA": 32, "APAC": 18, "LATAM": 10}
SEGMENTS = {"consumer": 80, "business": 20}
CHANNELS = {"web": 46, "app": 28, "store": 16, "marketplace": 10}
STATUSES = {"completed": 86, "cancelled": 9, "pending": 5}
QUANTITIES = {1: 45, 2: 28, 3: 14, 4: 8, 6: 5}
REFUNDED_SHARES = {Decimal(0): 87, Decimal("0.25"): 4, Decimal("0.5"): 4, Decimal(1): 5}


def write_data(folder: Path) -> None:
    chance = random.Random(2026)

    def pick(weights):
        return chance.choices(list(weights), list(weights.values()))[0]

    customers = [(f"C{number:03}", pick(SEGMENTS), pick(REGIONS)) for number in range(1, CUSTOMERS + 1)]
    seconds = sorted(chance.randrange(DAYS * 86_400) for _ in range(ORDERS))
    orders = []
    for order_id, second in enumerate(seconds, start=1001):
        customer_id, _, region = chance.choice(customers)
        product, _, price = chance.choice(PRODUCTS)
        quantity, channel, status = pick(QUANTITIES), pick(CHANNELS), pick(STATUSES)
        gross = price * quantity
        refund = round(gross * (pick(REFUNDED_SHARES) if status == "completed" else 0), 2)
        moment = FIRST_DAY + timedelta(seconds=second)
        orders.append(
            (order_id, moment, customer_id, region, channel, status, product, quantity, gross, refund)
        )

    tables = {
        "products": ("product category price", PRODUCTS),
        "customers": ("customer_id segment", [customer[:2] for customer in customers]),
        "orders": (
            "order_id ordered_at customer_id region channel status product quantity gross refund",
            orders,
        ),
    }
    for name, (columns, rows) in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([columns.split(), *rows])


if __name__ == "__main__":
    write_data(Path(__file__).parent / "data")
