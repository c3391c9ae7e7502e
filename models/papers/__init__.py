"""The three papers' networks. `docs/papers.md` lists what was chosen where a paper is silent."""
