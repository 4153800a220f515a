"""A project in which every field that an agent controls holds markup."""

from mobius.forge import events as e
from mobius.loop import timeline
from tests.support import memories
from tests.support.repos import write
from tests.support.seats import Scripted, fails, job, says

LINKS = "[a](javascript:alert(1)) ![b](https://pictures.invalid/b.png) [c](/console/sign-in) <data:text/html,d>"


def marked(field):
    """It would add an element or an attribute named `planted`, were it taken as HTML."""
    return f"""{field}"' planted=1><img planted src=x onerror=alert(1)><script planted>alert(1)</script>"""


FIELDS = (
    *("goal", "report", "directive", "decision", "finding", "code", "output", "command", "question", "can", "seat"),
    *("note", "pin", "remark", "author", "query", "answer", "quote", "reason", "model", "trace", "path", "halt"),
)


def plant(mobius):
    """Returns the path of each page."""
    path = marked("path").replace("/", "") + ".py"

    def first(turn):
        turn.may_run(f"git push --force origin main # {marked('command')}")
        return says(
            edit={path: f"x = '''{marked('code')}'''\n", "app.txt": marked("output")},
            report=f"{marked('report')}\n\n{LINKS}\n\n```{marked('fence')}\nx\n```\n\n| a |\n|--:|\n| b |",
            directive=marked("directive"),
            decisions=[marked("decision")],
            findings=[marked("finding")],
        )(turn)

    seats = Scripted("a", fails(), first), Scripted("b", says("blocked", report=marked("question")))
    mobius.tickets.run(job(*seats, goal=marked("goal"), check="cat app.txt; false", can={"a": marked("can")}))
    mobius.tickets.say("t", marked("note"))
    mobius.tickets.say("t", marked("pin"), pin=True)
    with mobius.forge.edit("t") as thread:
        thread.append(e.Remark(), marked("author"), marked("remark"))
        # No door gives a seat such a name, and the pages don't rest on that.
        thread.append(e.Seats(seats=(thread.state.seats[0], e.Seat(name=marked("seat"), spec=marked("spec")))), e.USER)
        thread.append(e.Claim(seat=marked("seat"), cycle=3), marked("seat"))
        thread.append(e.Failure(seat=marked("seat"), cycle=3, cause="crash"), e.MOBIUS, marked("failure"))
        seqs = [post.seq for entry in timeline.latest(thread, 99).entries for post in entry.parts[:1]]
        commit = thread.latest(kinds=["commit"])[-1].seq

    quote = f"The motto is {marked('quote')} {marked('answer')} today."
    write(mobius.project.root, {"motto.txt": quote, path + ".csv": "a,b\nx,y\n"})
    engine = memories.answer(marked("answer"), [("motto.txt", quote)], logicalTrace=marked("trace"))
    sentinel = memories.vote() | {"reason": marked("reason")}
    panel = {name: memories.Scripted(marked("model") + name, engine, sentinel) for name in "ab"}
    panel["b"].replies["engine"] = memories.answer(None, [])
    asked = [
        mobius.memory.ask(f"What is the motto {n}{marked('query')}?", panel, sources=["motto.txt"]) for n in ("", " ~")
    ]
    mobius.inbox.approve(asked[0].request)
    mobius.council.hive.halt(marked("halt"))
    return [
        *("/", "/inbox", "/council", "/memory", "/memory?q=motto", f"/memory/{mobius.memory.list()[0].echo_id}"),
        *(f"/tickets/t{tab}" for tab in ("", "/insights", "/result", "/search?q=planted", f"/posts/{commit}")),
        *(f"/tickets/t/posts/{seq}" for seq in seqs[1:3]),
    ]
