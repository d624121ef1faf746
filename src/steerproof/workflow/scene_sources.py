from steerproof.settings import Settings


class SceneSource(Settings):
    pass
