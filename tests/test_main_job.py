"""What Greenroom is for, through the real program, the real engine and kill -9."""

from tests.fakes.model import call, say

SALES = "region,amount\r\nnorth,10\r\nsouth,5\r\nnorth,7\r\n东区,3\r\n".encode()
ANALYSIS = """python3 - <<'END'
import collections, csv
totals = collections.Counter()
for row in csv.DictReader(open("sales.csv", encoding="utf-8")):
    totals[row["region"]] += int(row["amount"])
open("totals.csv", "w", encoding="utf-8").writelines(f"{k},{v}\\n" for k, v in totals.items())
END
echo 'west,0' >> sales.csv"""


async def test_a_file_is_analysed_and_then_deleted_across_a_crash(room, docker_backend):
    ben = room.ben
    await room.spawn()

    room.model.will(
        call("shell", command=ANALYSIS), call("send_file", path="totals.csv"), say("North leads.")
    )
    ben.sends("sales.csv", SALES, "Totals by region, please")
    assert await ben.gets_file() == ("totals.csv", "north,17\nsouth,5\n东区,3\n".encode())
    await ben.hears("North leads.")
    assert "/workspace/sales.csv" in room.seen_by_model("user")[0]
    original = ben.workspace / "sales.csv"
    assert original.read_bytes() == SALES + b"west,0\n"

    room.model.will(call("delete_file", path="sales.csv"), say("The original is gone."))
    ben.says("Delete the original")
    prompt = await ben.is_asked("sales.csv")
    assert [button["text"] for button in prompt.buttons] == ["Approve", "Deny"]
    await room.settled()
    await room.kill()
    await room.spawn()
    assert original.exists()

    assert await ben.presses("Approve", prompt) == "Approved"
    await ben.hears("The original is gone.")
    assert not original.exists()
    assert (ben.workspace / "totals.csv").exists()

    original.write_bytes(SALES)
    assert await ben.presses("Approve", prompt) == "This has been answered already."
    await room.settled()
    assert original.exists()
    assert len(room.model.requests) == 5
