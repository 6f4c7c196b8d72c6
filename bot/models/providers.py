"""The providers, as rows of data."""

from typing import Literal

from msgspec import Struct

CapField = Literal["max_tokens", "max_completion_tokens"]
Format = Literal["chat", "responses", "messages"]

# Matches the models known to take pictures, whoever serves them.
SEES_PICTURES = (
    r"(?i)gpt-(4o|4\.[15]|4-turbo|[5-9]|chat)|\bo[134]\b(?<!o[13](?=-mini))|claude|gemini|llava"
    r"|gemma-?[3-9](?!n|[:-](1b|270m))|vision|vl\b|pixtral|llama-?4|minicpm-v|moondream"
    r"|grok-[4-9]|nova-(2-)?(lite|pro)"
)


class Provider(Struct, frozen=True):
    id: str
    title: str
    base_url: str
    key_variable: str = ""  # empty for a server that needs no key
    default_model: str = ""  # empty to ask the server
    price_id: str = ""  # in the genai-prices package
    format: Format = "chat"
    local: bool = False
    owner_only: bool = False  # a subscription, reached by signing in
    only_if_named: bool = False  # its variable is often set for other reasons
    models_url: str = ""  # where its list is, if not under `base_url`
    url_suffix: str = ""  # what its official package adds to the address in ..._BASE_URL
    context_tokens: int | None = None  # the least among its current chat models
    cap_field: CapField = "max_tokens"
    default_cap: int | None = None  # for a provider that misbehaves without one
    # Which assistant messages carry `reasoning_content`: this model's own, all, or none.
    replays_reasoning: Literal["own", "all", "none"] = "own"
    signs_calls: bool = False  # every replayed call needs a thought signature
    refused_keywords: tuple[str, ...] = ()  # in a tool's schema
    # Matches the models that take tools in Chat Completions only with `reasoning_effort` "none".
    tools_without_reasoning: str = ""


_NEWEST_GPT = r"(.*[./])?gpt-(5\.[6-9]|[6-9])"

CUSTOM = Provider("custom", "Custom", "", tools_without_reasoning=_NEWEST_GPT)

# Keys in the environment are looked for in this order.
_ROWS = (
    Provider(
        "openai",
        "OpenAI",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "gpt-5.6-luna",
        price_id="openai",
        format="responses",
        context_tokens=128_000,
        cap_field="max_completion_tokens",
        tools_without_reasoning=_NEWEST_GPT,
    ),
    Provider(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "claude-sonnet-5",
        price_id="anthropic",
        format="messages",
        url_suffix="/v1",
        models_url="https://api.anthropic.com/v1/models?limit=1000",
        context_tokens=200_000,
    ),
    Provider(
        "gemini",
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "gemini-flash-latest",
        price_id="google",
        url_suffix="/v1beta/openai",
        context_tokens=1_000_000,
        signs_calls=True,
        refused_keywords=("$schema", "$id", "$comment", "additionalProperties", "propertyNames"),
    ),
    Provider(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "openai/gpt-5.6-luna",
        price_id="openrouter",
    ),
    Provider(
        "deepseek",
        "DeepSeek",
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "deepseek-flash",
        price_id="deepseek",
        context_tokens=128_000,
        replays_reasoning="all",
    ),
    Provider(
        "groq",
        "Groq",
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        "openai/gpt-oss-120b",
        price_id="groq",
        url_suffix="/openai/v1",
        cap_field="max_completion_tokens",
        replays_reasoning="none",
    ),
    Provider(
        "cerebras",
        "Cerebras",
        "https://api.cerebras.ai/v1",
        "CEREBRAS_API_KEY",
        "gpt-oss-120b",
        price_id="cerebras",
        url_suffix="/v1",
        cap_field="max_completion_tokens",
        replays_reasoning="none",
    ),
    Provider(
        "nvidia",
        "NVIDIA NIM",
        "https://integrate.api.nvidia.com/v1",
        "NVIDIA_API_KEY",
        "openai/gpt-oss-120b",
        default_cap=4096,
    ),
    Provider(
        "qwen",
        "Qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "qwen-plus",
    ),
    Provider("ollama", "Ollama", "http://127.0.0.1:11434/v1", local=True, context_tokens=4096),
    Provider("lmstudio", "LM Studio", "http://127.0.0.1:1234/v1", local=True),
    Provider("llamacpp", "llama.cpp", "http://127.0.0.1:8080/v1", local=True),
    Provider(
        "bedrock",
        "Bedrock",
        "https://bedrock-runtime.{region}.amazonaws.com/openai/v1",
        "AWS_BEARER_TOKEN_BEDROCK",
        "openai.gpt-oss-120b-1:0",
        price_id="aws",
        models_url="https://bedrock.{region}.amazonaws.com/foundation-models",
        only_if_named=True,
        cap_field="max_completion_tokens",
        tools_without_reasoning=_NEWEST_GPT,
    ),
    Provider(
        "github",
        "GitHub Models",
        "https://models.github.ai/inference",
        "GITHUB_TOKEN",
        "openai/gpt-4.1",
        only_if_named=True,
        models_url="https://models.github.ai/catalog/models",
        cap_field="max_completion_tokens",
        tools_without_reasoning=_NEWEST_GPT,
    ),
    Provider(
        "chatgpt",
        "ChatGPT",
        "https://api.openai.com/v1",
        format="responses",
        owner_only=True,
        context_tokens=128_000,
        default_cap=128_000,
    ),
)

PROVIDERS = {row.id: row for row in _ROWS}
