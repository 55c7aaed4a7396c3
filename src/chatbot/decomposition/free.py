"""How a capable model plans: with every tool, the files' profiles, and the results of earlier turns."""

from chatbot.data.workbooks import is_workbook
from chatbot.decomposition import schemas
from chatbot.decomposition.request import Approach, Means, PlanRequest, Reach
from chatbot.llm import pictures, prompts

_ROOM_FOR_FILES = 24_000
_MOST_FILE_NAMES = 30


def approach(request: PlanRequest, means: Means) -> Approach:
    prompt = prompts.load("plan")
    profiles = request.files.profiles(request.question, min(means.policy.room // 2, _ROOM_FOR_FILES))
    unread = request.files.describe_unread(profiles, request.question, _MOST_FILE_NAMES)
    has_pictures = pictures.are_among(request.files, request.files.for_pictures(request.question))
    may_answer = request.on_answer is not None and not has_pictures  # A planner is not shown them.
    instructions = ["for_large", "rounds", *_about_reach(means.reach), *(["may_answer"] if may_answer else [])]
    return Approach(
        tools=[tool for tool in means.tools.values() if tool.purpose],
        schema=schemas.any_plan(list(means.tools), may_answer=may_answer),
        most_file_names=_MOST_FILE_NAMES,
        history=request.history.as_text(means.policy, with_results=True),
        lessons=request.lessons,
        about_files=[
            *(prompt.part("profile", name=name, profile=text) for name, text in profiles.items() if text),
            *request.files.joins(request.question),
            *([prompt.part("unread", unread=unread)] if unread else []),
            *([prompts.load("workbook").part("plan")] if any(map(is_workbook, request.files.paths)) else []),
        ],
        today=prompts.today(request.asked_at),
        more_instructions="\n".join(map(prompt.part, instructions)),
        may_continue=True,
        on_answer=request.on_answer if may_answer else None,
    )


def _about_reach(reach: Reach) -> list[str]:
    return [
        "reach",
        "scripts_online" if reach.scripts_have_network else "scripts_offline",
        *([] if reach.has_web else ["own_search" if reach.has_search_server else "web_off"]),
    ]
