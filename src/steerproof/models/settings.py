from steerproof.settings import Settings


class DriveSource(Settings):
    pass


class ModelSource(Settings):
    pass
