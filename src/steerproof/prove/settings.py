from steerproof.settings import Settings


class ProofStudy(Settings):
    pass
