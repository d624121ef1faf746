from steerproof.settings import Settings


class ClassifierSource(Settings):
    pass


class VerificationStudy(Settings):
    pass
