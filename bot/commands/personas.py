"""Who answers: /start, /personas and /persona."""

from bot.commands.context import Context, Refusal
from bot.language import tr
from personas.loader import Persona


async def greet(context: Context) -> None:
    persona = context.app.agent.persona_of(context.session)
    hint = tr("Write to me or send a file. /help lists the commands.")
    await context.reply(f"{persona.greeting}\n\n{hint}".strip())


async def show_all(context: Context) -> None:
    current = context.app.agent.persona_of(context.session)
    lines = [
        f"{'▸' if persona is current else '·'} {persona.id}: {_introduced(persona)}"
        for persona in context.app.agent.personas.values()
    ]
    await context.reply("\n".join([*lines, tr("An admin switches with /persona NAME.")]))


async def switch(context: Context) -> None:
    if not context.argument:
        await context.reply(_introduced(context.app.agent.persona_of(context.session)))
        return
    if not context.person.is_admin:
        raise Refusal(tr("Only an admin can switch the persona."))
    personas = context.app.agent.personas
    wanted = context.argument.casefold()
    chosen = next(
        (p for p in personas.values() if wanted in (p.id.casefold(), p.name.casefold())), None
    )
    if chosen is None:
        raise Refusal(tr("There is no such persona. Choose from: {ids}.", ids=", ".join(personas)))
    context.app.sessions.change(context.transaction, context.session, "persona", chosen.id)
    switched = tr("You are now talking to {name}.", name=chosen.name)
    await context.reply(f"{switched}\n\n{chosen.greeting}".strip())


def _introduced(persona: Persona) -> str:
    return f"{persona.avatar} {persona.name} – {persona.description}".strip(" –")
