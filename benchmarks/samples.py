"""Generated changes of a chosen size, in files of 100 lines."""

FILE_LINES = 100

_BACKEND = '''\
def settle_order_{n}(order, ledger, rate):
    """Book order {n} and return what is still owed."""
    lines = [line for line in order.lines if line.quantity > 0]
    if not lines:
        raise EmptyOrder(order.number)
    total = sum(line.price * line.quantity for line in lines)
    ledger.book(order.number, total * rate, batch={n})
    return max(total - order.paid, 0)


'''
_FRONTEND = """\
export function OrderRow{n}({{ order, onOpen }}: RowProps) {{
  const total = formatPrice(order.total, order.currency);
  return (
    <tr className="order-{n}" onClick={{() => onOpen(order.number)}}>
      <td>{{order.number}}</td>
      <td>{{total}}</td>
    </tr>
  );
}}

"""
_TEST = """\
def test_order_{n}_is_booked_once(ledger):
    order = make_order(number={n}, paid=40)
    order.add(make_line(price=25, quantity=2))

    owed = settle(order, ledger, rate=1)

    assert owed == 10
    assert ledger.entries == [({n}, 50)]


"""
_CONFIG = """\
warehouse_{n}:
  region: north
  opens: "08:00"
  closes: "18:00"
  carriers:
    - name: parcel-{n}
      largest_weight: 30
      pickups_a_day: 2
  returns: true

"""
_DOCS = """\
## Settling orders in batch {n}

An order is booked when all of its lines are packed.
What the customer has paid is taken off the total.

| Field | Meaning |
|---|---|
| `paid` | What has arrived so far |
| `rate` | The day's exchange rate |

"""


def _files(count, path, template):
    """Each template has ten lines."""
    return {
        path.format(file): "".join(template.format(n=10 * file + n) for n in range(10))
        for file in range(count)
    }


def backend_change(lines):
    return _files(lines // FILE_LINES, "shop/orders_{}.py", _BACKEND)


def mixed_change():
    """1,000 lines: 30% backend, 30% frontend, 20% tests, 10% configuration and 10% docs."""
    return (
        backend_change(300)
        | _files(3, "web/OrderRows{}.tsx", _FRONTEND)
        | _files(2, "tests/test_orders_{}.py", _TEST)
        | _files(1, "config/warehouses_{}.yaml", _CONFIG)
        | _files(1, "docs/orders_{}.md", _DOCS)
    )
