"""A press on an approval's button. Whatever it says may be forged, so the row decides."""

from bot.agent.approvals import Approval, Approvals, Outcome
from bot.chat.lanes import Lanes
from bot.chat.visit import Visit
from bot.language import tr


async def answer_approval(
    visit: Visit, choice: str, approval_id: str, approvals: Approvals, lanes: Lanes
) -> None:
    approval = await approvals.find(approval_id)
    if approval is None or choice not in approval.choices or not _is_in_its_chat(visit, approval):
        await visit.refuse_press(tr("This button is not valid."))
    elif reason := await _objection(visit, approval, approvals, lanes):
        await visit.refuse_press(reason)
    else:
        conversation = approval.conversation
        approvals.decide(visit.transaction, approval, Outcome(choice), visit.person)
        # The press stays open until the turn it resumes is over, which a restart relies on.
        visit.item.take(visit.transaction, conversation.id)
        visit.transaction.then(lambda: lanes.put(conversation, visit.item))
        visit.acknowledge(
            tr("Denied") if choice == Outcome.DENIED else tr("Approved"), accepted=True
        )
        await visit.transaction.commit()


def _is_in_its_chat(visit: Visit, approval: Approval) -> bool:
    session = approval.conversation.session
    return (visit.item.channel, visit.item.message.chat) == (session.channel, session.chat)


async def _objection(
    visit: Visit, approval: Approval, approvals: Approvals, lanes: Lanes
) -> str | None:
    asker = approval.conversation.session.person
    if visit.person.id != asker.id and not visit.person.is_admin:
        return tr("Only {name} or an admin can answer this.", name=asker.name)
    if approval.is_overdue or approval.outcome is Outcome.EXPIRED:
        return tr("This request has expired. Please ask again.")
    if approval.outcome not in (None, Outcome.WITHDRAWN):
        return tr("This has been answered already.")
    if approval.outcome or await approvals.is_overtaken(
        approval, lanes.waiting(approval.conversation)
    ):
        return tr("This request was withdrawn by a later message.")
    return None
