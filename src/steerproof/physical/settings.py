from steerproof.settings import Settings


class PhysicalStudy(Settings):
    pass
