"""/status. Causes and addresses are for admins, in private."""

from bot.chat.channels import Connection
from bot.commands.context import Context
from bot.commands.usage import tokens_today
from bot.language import tr


async def show(context: Context) -> None:
    app, session, person = context.app, context.session, context.person
    detailed = person.is_admin and session.private
    endpoint = await app.roles.current("chat", person)
    model = endpoint and (endpoint.label if detailed else endpoint.name)
    sandbox = await app.registry.sandbox_status()
    role = tr("admin") if person.is_admin else tr("member")
    lines = [
        tr("You: {identity}, {role}", identity=person.identity, role=role),
        tr("Persona: {name}", name=app.casting.persona_of(session).name),
        tr("Mode: {mode}", mode=session.mode),
        tr("Model: {model}", model=model or tr("none connected")),
        tr("Tokens today: {spent}", spent=await tokens_today(context)),
        tr("Sandbox: {state}", state=sandbox.detail if detailed else sandbox.backend or tr("off")),
        tr("Running now: {n}", n=len(app.lanes.running(session))),
        *[await _health(connection, detailed) for connection in app.channels.values()],
    ]
    await context.reply("\n".join(lines))


async def _health(connection: Connection, detailed: bool) -> str:
    facts = [tr("down") if connection.problem else tr("up")]
    if detailed:
        held = connection.app.outbox.held(connection.name)
        unsure = await connection.app.outbox.unconfirmed_today(connection.name)
        facts += [connection.problem or "", connection.note, tr("{n} held", n=held) if held else ""]
        facts.append(tr("{n} unconfirmed in the last day", n=unsure) if unsure else "")
    return f"{connection.name}: {' · '.join(filter(None, facts))}"
