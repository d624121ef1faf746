from steerproof.settings import Settings


class BillboardStudy(Settings):
    pass
