"""A script that prints, as JSON, each GPU's name and free bytes, or else torch's error."""

import json


def _cards() -> list[tuple[str, int]]:
    import torch

    # Raises the cause, such as an old driver, where `is_available` would only say no.
    torch.cuda.init()
    cards = []
    for index in range(torch.cuda.device_count()):
        # A card that this build has no kernels for fails only when one is run.
        torch.ones(1, device=f"cuda:{index}").item()
        cards.append((torch.cuda.get_device_name(index), torch.cuda.mem_get_info(index)[0]))
    return cards


if __name__ == "__main__":
    try:
        print(json.dumps(_cards()))
    except Exception as error:
        print(json.dumps(str(error).strip().partition("\n")[0]))
