"""The shop's two agents behind one door: the librarian for the handbook, and the analyst for the numbers."""

import analyst
import librarian


def answer(request):
    return (librarian if request["evaluation"] == "handbook" else analyst).answer(request)
