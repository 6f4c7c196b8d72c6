"""The providers that speak Chat Completions, as rows of data."""

from typing import Literal

from msgspec import Struct

CapField = Literal["max_tokens", "max_completion_tokens"]


class Provider(Struct, frozen=True):
    title: str
    base_url: str
    key_variable: str = ""  # empty for a server that needs no key
    default_model: str = ""  # empty to ask the server
    cap_field: CapField = "max_tokens"
    default_cap: int | None = None  # for a provider that misbehaves without one
    # Which assistant messages carry `reasoning_content`: this model's own, all, or none.
    replays_reasoning: Literal["own", "all", "none"] = "own"
    signs_calls: bool = False  # every replayed call needs a thought signature
    # Matches the models that take tools only with `reasoning_effort` "none".
    tools_without_reasoning: str = ""


CUSTOM = Provider("Custom", "")

# Keys in the environment are looked for in this order.
PROVIDERS = {
    "openai": Provider(
        "OpenAI",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "gpt-5.6-luna",
        cap_field="max_completion_tokens",
        tools_without_reasoning=r"gpt-(5\.[6-9]|[6-9])",
    ),
    "anthropic": Provider(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "claude-sonnet-5",
        default_cap=8192,
    ),
    "gemini": Provider(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "gemini-flash-latest",
        signs_calls=True,
    ),
    "openrouter": Provider(
        "OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai/gpt-5.6-luna"
    ),
    "deepseek": Provider(
        "DeepSeek",
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "deepseek-flash",
        replays_reasoning="all",
    ),
    "groq": Provider(
        "Groq",
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        "openai/gpt-oss-120b",
        cap_field="max_completion_tokens",
        replays_reasoning="none",
    ),
    "cerebras": Provider(
        "Cerebras",
        "https://api.cerebras.ai/v1",
        "CEREBRAS_API_KEY",
        "gpt-oss-120b",
        cap_field="max_completion_tokens",
        replays_reasoning="none",
    ),
    "nvidia": Provider(
        "NVIDIA NIM",
        "https://integrate.api.nvidia.com/v1",
        "NVIDIA_API_KEY",
        "openai/gpt-oss-120b",
        default_cap=4096,
    ),
    "qwen": Provider(
        "Qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "qwen-plus",
    ),
    "ollama": Provider("Ollama", "http://127.0.0.1:11434/v1"),
    "lmstudio": Provider("LM Studio", "http://127.0.0.1:1234/v1"),
    "llamacpp": Provider("llama.cpp", "http://127.0.0.1:8080/v1"),
}
